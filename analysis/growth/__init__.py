"""Normal growth, learnt from controls, and each tumour's response judged against it.

Measurements are a table with the columns study_id, treatment, animal_id, tumour, day, tumour_volume (mm³)
and is_control, in any row order.
"""

SLOPE_SCALE = 0.025  # Of the prior on how slopes vary, in log10 mm³ a day: a large part of any tumour's rate.
