"""The types of SVM, a file for each. No other code needs to know which type it has."""
