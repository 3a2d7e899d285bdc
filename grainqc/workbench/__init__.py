"""The pages that span the stages: home, search, the sample page, the scan viewer and the gallery."""
