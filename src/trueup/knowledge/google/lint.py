"""What lint knows about Google Cloud's resource types. `trueup.knowledge.lint` explains each table."""

NAMED_BY = {
    "google_bigquery_dataset": "dataset_id",
    "google_secret_manager_secret": "secret_id",
}
