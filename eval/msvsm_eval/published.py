"""Results that others have published on the real benchmarks."""

from __future__ import annotations

from typing import NamedTuple


class Published(NamedTuple):
    method: str
    values: tuple[float | None, ...]
    source: str


_YANG_2, _YANG_3 = "Yang et al. 2018, Table 2", "Yang et al. 2018, Table 3"
_TAN_1 = "Tan et al. 2008, Table 1"
_BOTH = f"{_TAN_1}; {_YANG_3}"
_VVS = "quoted by the authors of VVS (AAAI 2024)"
_VCSL = "READMEs of alipay/VCSL and transvcl/TransVCL"
_RTR = "README of RTR (ECCV 2024)"
_VSC = "README of facebookresearch/vsc2022, training set"

# Q, QS, QF: the methods that entered both tasks.
MUSCLE = (
    Published("ADV", (0.86, 0.33, 0.17), _YANG_2),
    Published("CITYU", (0.66, 0.86, 0.76), _YANG_2),
    Published("Yeh 2011", (0.93, 0.86, None), _YANG_2),
    Published("Kim", (0.93, 0.86, None), _YANG_2),
    Published("Ren", (0.93, 0.93, None), _YANG_2),
    Published("Cui", (1.0, 0.86, None), _YANG_2),
    Published("Tan", (1.0, 0.90, 0.82), _YANG_2),
    Published("Zheng", (1.0, 0.90, 0.85), _YANG_2),
    Published("SSBelt", (1.0, 0.95, 0.90), _YANG_2),
    Published("MS-VSM", (1.0, 1.0, 0.9054), _YANG_2),
    Published("TASC", (1.0, 1.0, 0.977), _YANG_2),
)

# MAP under cc_web, cc_web*, cc_web_c and cc_web_c*. The two papers name no protocol; theirs reads as cc_web.
CCWEB = (
    Published("SEQ", (0.8852, None, None, None), _YANG_3),
    Published("PD", (0.8853, None, None, None), _YANG_3),
    Published("SIG_CH", (0.892, None, None, None), _BOTH),
    Published("DP", (0.9009, None, None, None), _YANG_3),
    Published("OM", (0.91, None, None, None), _YANG_3),
    Published("DTW", (0.9136, None, None, None), _YANG_3),
    Published("Cai", (0.918, None, None, None), _YANG_3),
    Published("SSBelt_CE", (0.92, None, None, None), _YANG_3),
    Published("SSBelt_LBP", (0.922, None, None, None), _YANG_3),
    Published("PI-tree", (0.9405, None, None, None), _YANG_3),
    Published("STF_CE", (0.95, None, None, None), _YANG_3),
    Published("ALIGN", (0.951, None, None, None), _TAN_1),
    Published("HIRACH", (0.952, None, None, None), _BOTH),
    Published("STF_LBP", (0.953, None, None, None), _YANG_3),
    Published("MFH", (0.954, None, None, None), _YANG_3),
    Published("ASVT", (0.956, None, None, None), _YANG_3),
    Published("Song", (0.958, None, None, None), _YANG_3),
    Published("Su", (0.958, None, None, None), _YANG_3),
    Published("G-MFH", (0.9582, None, None, None), _YANG_3),
    Published("MS-VSM", (0.9647, None, None, None), _YANG_3),
    Published("TASC", (0.9857, None, None, None), _YANG_3),
    Published("DML", (0.971, 0.941, 0.979, 0.959), _VVS),
    Published("TN", (0.978, 0.965, 0.991, 0.987), _VVS),
    Published("DnS", (0.984, 0.973, 0.995, 0.992), _VVS),
    Published("ViSiL", (0.985, 0.971, 0.996, 0.993), _VVS),
)

# MAP on FIVR-200K's DSVR, CSVR and ISVR.
FIVR = (
    Published("TN", (0.724, 0.699, 0.589), _VVS),
    Published("DP", (0.775, 0.740, 0.632), _VVS),
    Published("TCA", (0.877, 0.830, 0.703), _VVS),
    Published("ViSiL", (0.892, 0.841, 0.702), _VVS),
    Published("DnS", (0.921, 0.875, 0.741), _VVS),
)

# F, precision and recall by VCSL's measure: on its test pairs, and on the core of VCDB.
VCSL = (
    Published("DTW", (0.5023, None, None), _VCSL),
    Published("HV", (0.5173, None, None), _VCSL),
    Published("DP", (0.5448, None, None), _VCSL),
    Published("TN", (0.6136, None, None), _VCSL),
    Published("SPD", (0.6196, None, None), _VCSL),
    Published("TransVCL", (0.6651, None, None), _VCSL),
    Published("RTR, self-supervised", (0.6883, None, None), _RTR),
    Published("RTR, fine-tuned", (0.7156, 0.6781, 0.7576), _RTR),
)
VCDB = (
    Published("RTR, self-supervised", (0.7726, None, None), _RTR),
    Published("RTR, fine-tuned", (0.7878, None, None), _RTR),
)

# Descriptor and matching µAP on the training set. The challenge's winners were scored on other videos.
VSC22 = (
    Published("SSCD", (0.4754, 0.3650), _VSC),
    Published("SSCD, scores normalised", (0.6499, 0.4692), _VSC),
)

# Key-frame comparisons by local points, for all 24 queries (Tan et al. 2008, Table 2).
KEY_FRAME_COMPARISONS = {"ALIGN": 238_769, "HIRACH": 6_471_693, "Brute force": 20_610_384}
