"""The matchers of MS-VSM, of ALIGN and of their baselines."""
