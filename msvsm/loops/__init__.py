"""The hot loops: plain Python that numba compiles once for a machine, and that later processes load without numba.

Loading numba and one loop from its own cache takes each process 0.6 s. Loading the machine code alone takes 0.04 s.
In return a loop can neither allocate nor raise. Its caller makes every array, and nothing checks an index, which
must not be negative. The machine code is made anew when a file of this package changes, so no loop uses anything else.
"""
