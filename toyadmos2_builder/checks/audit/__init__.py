"""Can a detector score well without hearing a fault?"""
