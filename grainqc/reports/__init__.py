"""Management reports: one set of figures for the dashboard, the API, PDF, XLSX and e-mail."""
