resource "google_firestore_database" "progress" {
  name                    = var.name
  location_id             = var.region
  type                    = "FIRESTORE_NATIVE"
  delete_protection_state = "DELETE_PROTECTION_ENABLED"
  deletion_policy         = "ABANDON"
  depends_on              = [google_project_service.used]
}

# Documents are only ever read by name. An empty index_config spares each write its index entries.
resource "google_firestore_field" "marks" {
  database   = google_firestore_database.progress.name
  collection = "dailyProgress"
  field      = "marks"
  index_config {}
}

resource "google_firestore_field" "expires_at" {
  database   = google_firestore_database.progress.name
  collection = "dailyProgress"
  field      = "expires_at"
  index_config {}
  ttl_config {}
}

resource "google_project_iam_member" "firestore" {
  for_each = { progress = "roles/datastore.user", reader = "roles/datastore.viewer" }
  project  = var.project
  role     = each.value
  member   = local.accounts[each.key].member

  condition {
    title      = "${var.name} only"
    expression = "resource.name == \"projects/${var.project}/databases/${google_firestore_database.progress.name}\""
  }
}
