"""`capture`: catch the launches of Triton and TileLang as a program makes them.

Each compiler's hooks turn a launch into a trace, and give that to the `Recorder`. It makes the
report; and where there is no card, it puts the results into the user's tensors.
"""
