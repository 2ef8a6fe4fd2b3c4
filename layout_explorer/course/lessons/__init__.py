"""Each lesson's exercises: how an answer is judged, and the hint for a wrong one."""
