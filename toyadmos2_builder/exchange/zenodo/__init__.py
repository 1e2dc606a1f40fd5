"""A client for Zenodo and other InvenioRDM servers."""
