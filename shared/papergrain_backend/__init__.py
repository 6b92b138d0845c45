"""What the services share: settings, job kinds, the job ledger, the file store and the reference libraries."""
