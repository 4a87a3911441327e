"""Calls into real libraries of Triton kernels, and the recorder that makes cases of their launches.

Each library's module has `WORKLOADS`, a table of small calls by name, and `VARIANTS`, the most cases of one kernel.
"""
