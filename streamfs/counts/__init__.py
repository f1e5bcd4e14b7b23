"""The term x label table: add, subtract, weight, encode."""
