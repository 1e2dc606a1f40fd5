"""From a spec or a workbook to a plan, in which every choice is made."""
