"""OPtions as REsponses: an independent implementation."""
