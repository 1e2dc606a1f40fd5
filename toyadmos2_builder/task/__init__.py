"""The vocabulary of the task, which every layer above shares."""
