resource "google_cloud_run_v2_service" "progress" {
  name                = "${var.name}-progress"
  location            = var.region
  deletion_protection = false

  # This project's subscriptions count as internal. The service checks each push's token itself,
  # so it must arrive whole: Cloud Run's own check can remove the signature.
  ingress              = "INGRESS_TRAFFIC_INTERNAL_ONLY"
  invoker_iam_disabled = true

  template {
    service_account                  = local.accounts["progress"].email
    max_instance_request_concurrency = 200
    timeout                          = "30s"

    scaling {
      max_instance_count = var.max_instances
    }

    containers {
      image = var.image

      dynamic "env" {
        for_each = {
          GOHOBI_PROJECT           = var.project
          GOHOBI_DATABASE          = google_firestore_database.progress.name
          GOHOBI_RULES_URL         = var.counting_rules_url
          GOHOBI_PUSH_ACCOUNT      = local.accounts["push"].email
          GOHOBI_PUSH_AUDIENCE     = local.push_audience
          GOHOBI_DEAD_LETTER_TOPIC = google_pubsub_topic.dead_letters.id
          GOHOBI_METADATA_URL      = "http://metadata.google.internal"
        }
        content {
          name  = env.key
          value = env.value
        }
      }
    }
  }
}
