"""A learner holds one log and what has been learnt from it. It knows nothing of contexts or windows."""
