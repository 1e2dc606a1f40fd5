"""The verbs that span several layers."""
