"""Shellac's private package. The modules, the command line, the operator and the agent all call it.

It is a part of the collection and also a top-level package of the wheel, so its imports are relative.
"""
