variable "project" {
  type = string
}

variable "region" {
  type    = string
  default = "asia-northeast1"
}

variable "name" {
  description = "Starts the name of everything made here."
  type        = string
  default     = "gohobi"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{2,19}[a-z0-9]$", var.name))
    error_message = "A name is 4 to 21 lower-case letters, digits and hyphens."
  }
}

variable "image" {
  description = "An image built from crates/cloud-run/Dockerfile."
  type        = string
}

variable "counting_rules_url" {
  description = "The AWS stack's CountingRulesUrl output."
  type        = string
}

variable "publishers" {
  description = "Who may publish the behaviour log, such as serviceAccount:fluentd@PROJECT.iam.gserviceaccount.com."
  type        = set(string)
  default     = []
}

variable "notification_channels" {
  description = "Cloud Monitoring channels to tell of dead letters and of a backlog."
  type        = list(string)
  default     = []
}

variable "max_instances" {
  type    = number
  default = 20
}
