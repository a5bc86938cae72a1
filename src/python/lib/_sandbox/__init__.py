"""What a script gets in place of the host: a console, files in memory, a virtual clock and repeatable entropy.

`_random`, `errno`, `posix` and `time` are frozen under those top-level names, for the standard library to import.
"""
