site_name: Logmill runbook
extra_javascript:
  - symdrop.js
