resource "google_bigquery_dataset" "log" {
  dataset_id = replace(var.name, "-", "_")
  location   = var.region
  depends_on = [google_project_service.used]
}

# `data` is text, not JSON, so that a malformed record is kept too and holds nothing up.
resource "google_bigquery_table" "behaviour" {
  dataset_id = google_bigquery_dataset.log.dataset_id
  table_id   = "behaviour"
  schema = jsonencode([
    { name = "data", type = "STRING" },
    { name = "publish_time", type = "TIMESTAMP" },
    { name = "message_id", type = "STRING" },
    { name = "subscription_name", type = "STRING" },
    { name = "attributes", type = "STRING" },
  ])

  time_partitioning {
    type  = "DAY"
    field = "publish_time"
  }
}

resource "google_bigquery_table_iam_member" "agent_writes" {
  dataset_id = google_bigquery_table.behaviour.dataset_id
  table_id   = google_bigquery_table.behaviour.table_id
  role       = "roles/bigquery.dataEditor"
  member     = local.pubsub_agent
}

resource "google_pubsub_subscription" "bigquery" {
  name       = "${var.name}-bigquery"
  topic      = google_pubsub_topic.behaviour.id
  depends_on = [google_bigquery_table_iam_member.agent_writes]

  bigquery_config {
    table          = "${var.project}.${google_bigquery_table.behaviour.dataset_id}.${google_bigquery_table.behaviour.table_id}"
    write_metadata = true
  }

  expiration_policy {
    ttl = ""
  }
}
