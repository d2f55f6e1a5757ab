"""`sweep`: a study file's runs, trained on this machine's cores or on a cluster."""
