"""The REST API for lab values and sheet imports."""
