"""Whether each treatment shifts animals towards better response classes than their controls."""

# The prior SD of an arm's level, such that an effect, the difference of two, is N(0, 2.5²).
LEVEL_SD = 2.5 / 2**0.5
