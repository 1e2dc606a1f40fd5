"""Is a benchmark what it says that it is?"""
