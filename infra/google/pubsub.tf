resource "google_pubsub_topic" "behaviour" {
  name       = "${var.name}-behaviour"
  depends_on = [google_project_service.used]
}

resource "google_pubsub_topic_iam_member" "publishers" {
  for_each = var.publishers
  topic    = google_pubsub_topic.behaviour.name
  role     = "roles/pubsub.publisher"
  member   = each.key
}

resource "google_pubsub_subscription" "progress" {
  name                 = "${var.name}-progress"
  topic                = google_pubsub_topic.behaviour.id
  ack_deadline_seconds = 30

  push_config {
    push_endpoint = google_cloud_run_v2_service.progress.uri

    oidc_token {
      service_account_email = local.accounts["push"].email
      audience              = local.push_audience
    }
  }

  # The service sets bad records aside at once, so these attempts only have to outlast an outage.
  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.dead_letters.id
    max_delivery_attempts = 100
  }

  expiration_policy {
    ttl = ""
  }
}

resource "google_service_account_iam_member" "agent_signs_pushes" {
  service_account_id = local.accounts["push"].name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent
}

resource "google_pubsub_subscription_iam_member" "agent_gives_up" {
  subscription = google_pubsub_subscription.progress.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}

resource "google_pubsub_topic" "dead_letters" {
  name       = "${var.name}-behaviour-dead"
  depends_on = [google_project_service.used]
}

resource "google_pubsub_topic_iam_member" "dead_letters" {
  for_each = { agent = local.pubsub_agent, service = local.accounts["progress"].member }
  topic    = google_pubsub_topic.dead_letters.name
  role     = "roles/pubsub.publisher"
  member   = each.value
}

# A topic without a subscription keeps nothing.
resource "google_pubsub_subscription" "dead_letters" {
  name                       = "${var.name}-behaviour-dead"
  topic                      = google_pubsub_topic.dead_letters.id
  message_retention_duration = "1209600s"

  expiration_policy {
    ttl = ""
  }
}

resource "google_monitoring_alert_policy" "waiting" {
  for_each = {
    dead-letters = { subscription = google_pubsub_subscription.dead_letters.name, seconds = 0 }
    backlog      = { subscription = google_pubsub_subscription.progress.name, seconds = 900 }
  }
  display_name          = "${var.name}-behaviour-${each.key}"
  combiner              = "OR"
  notification_channels = var.notification_channels

  conditions {
    display_name = "A message waits in ${each.value.subscription}"

    condition_threshold {
      filter = join(" AND ", [
        "resource.type = \"pubsub_subscription\"",
        "resource.labels.subscription_id = \"${each.value.subscription}\"",
        "metric.type = \"pubsub.googleapis.com/subscription/oldest_unacked_message_age\"",
      ])
      comparison      = "COMPARISON_GT"
      threshold_value = each.value.seconds
      duration        = "60s"
    }
  }
}
