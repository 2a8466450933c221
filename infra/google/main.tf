# behaviour topic -+- push --> Cloud Run --> Firestore <-- the API, on AWS
#                  +- BigQuery

terraform {
  required_version = ">= 1.8"

  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.0"
    }
  }
}

provider "google" {
  project = var.project
  region  = var.region
}

resource "google_project_service" "used" {
  for_each           = toset(["bigquery", "firestore", "iam", "monitoring", "pubsub", "run"])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

data "google_project" "this" {}

resource "google_service_account" "accounts" {
  for_each = {
    progress = "Counts the behaviour log into Firestore"
    push     = "Signs Pub/Sub's pushes"
    reader   = "Reads progress for the API"
  }
  account_id  = "${var.name}-${each.key}"
  description = each.value
  depends_on  = [google_project_service.used]
}

locals {
  accounts      = google_service_account.accounts
  pubsub_agent  = "serviceAccount:service-${data.google_project.this.number}@gcp-sa-pubsub.iam.gserviceaccount.com"
  push_audience = "${var.project}/${var.name}-progress"
}

output "topic" {
  value = google_pubsub_topic.behaviour.id
}

output "reader_account" {
  description = "Put a key of this account in the AWS secret {stack}/firestore."
  value       = local.accounts["reader"].email
}

output "gohobi_toml" {
  value = <<-TOML
    [progress.firestore]
    project = "${var.project}"
    database = "${google_firestore_database.progress.name}"
    service_account = "${local.accounts["progress"].email}"
  TOML
}
