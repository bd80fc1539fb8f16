"""Whether each treatment shifts animals towards better response classes than their controls."""
