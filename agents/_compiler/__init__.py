"""All that extends numba, or touches its private interfaces."""
