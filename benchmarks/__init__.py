"""Measurements of bayesd through its public doors. Each takes the folder of data sets."""
