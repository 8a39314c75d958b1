"""The detectors of MS-VSM, of ALIGN and of their baselines."""
