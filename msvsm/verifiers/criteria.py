"""The numbers that decide what is a copy, apart from the trained weights in `pixels/decision.py`.

`msvsm-eval train-verifier` fits those weights, and their threshold, under these. After changing one, train again.
"""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Criteria:
    """Times are seconds. A fit is a correlation, so 1 is perfect and 0 is chance."""

    # Alignments, of picture and of sound
    speed_premium: float = 0.02
    """The share by which another speed must fit better than 1. Higher calls more copies normal speed."""
    speed_toll: float = 0.5
    """And the further fit, in samples, that it must gain. Higher keeps short copies at speed 1."""
    repeat_fit: float = 0.85
    """The share of the best fit that another showing in the reference needs. Lower lists more near repeats."""
    repeat_strength: float = 0.7
    """The same, for its strength."""
    failed_alignments: int = 3
    """Alignments that may come to nothing before a proposal is dropped. More finds short copies in series, slowly."""

    # Pictures
    least_rough_fit: float = 0.25
    """That the best pair of frames needs before registration is refined. Higher is quicker, and loses faint copies."""
    least_registered_fit: float = 0.4
    """And after. Both are lowered for a proposal that many points speak for."""
    least_shared: float = 0.2
    """The share of one of the two frames that a copy fills at least. Any two strips with an edge look alike."""
    blank_detail: float = 0.25
    """Grey levels of detail below which a frame shows nothing. Higher takes dark copies for blacked out."""
    surest_moment: float = 3.0
    """The most log-odds that one moment counts for, either way. Higher lets a single odd frame end a match."""
    benefit_of_doubt: float = 1.5
    """The most log-odds added to each moment of a copy that is nowhere sure. Higher lets lookalikes run longer."""
    unlike_share: float = 0.55
    """A moment with less than this share of its neighbours' fit is absent. Higher splits at large overlays."""
    absence: float = 5.0
    """The log-odds against a copy that end a match. Lower notices shorter changes, and splits poor copies."""
    absence_if_poor: float = 20.0
    """The same, for a copy that is covered, see-through or very soft throughout."""
    end_share: float = 0.25
    """An end with less than this share of a copy's log-odds is weighed by itself. Higher trims more."""
    shot_share: float = 0.35
    """The same, for a first or last shot as a whole."""
    own_end: float = 0.45
    """The strength that such an end needs."""
    own_shot: float = 0.9
    """And if a cut parts it from the rest, as one parts a talk from its intro."""
    fewest_at_odd_speed: int = 7
    """Pairs that a run needs for its full strength at any speed but 1, since many speeds were tried."""
    loose_at_odd_speed: float = 0.8
    """The share of its strength that it then keeps if its fit is loose. Two takes of one pan differ so."""
    fewest_for_slight_speed: int = 6
    """Samples that it takes to tell a speed within a third of 1 from 1."""
    sharp_fit: float = 1.3
    """The mean fit from which a run needs no cut at either end."""
    fewest_in_mid_shot: int = 15
    """Below it, the pairs that a run needs for its full strength if it starts or stops in mid-shot."""
    open_at_both_ends: float = 0.7
    """The share of its strength that any run keeps if it does both, as the luckiest stretch of two talks does."""
    one_edge: tuple[float, float] = (0.04, 0.2)
    """The shared slope across its main direction, as a share, up to which a picture is one edge; and from which not."""
    one_edge_share: float = 0.6
    """The share of its strength that such a run keeps, if its framing is steady. Any horizon fits any other."""
    tracked_likeness: tuple[float, float] = (0.2, 0.6)
    """The mean correlations between which a run whose framing moves goes from no strength to all of it."""
    long_tracked: int = 24
    """Pairs from which a run whose framing moves is long. Few lookalikes can be followed for so long."""
    long_tracked_gain: float = 1.25
    """The factor by which such a run's strength rises. The networks see few of them, and underrate them."""
    least_total_fit: float = 3.0
    """The sum of its pairs' fits that a run needs for its full strength. Higher loses shots of one second."""
    shortest_still: float = 0.6
    """The time that a run in which nothing changes needs for its full strength, unless a video is shorter."""
    loose_fit: float = 1.1
    """The mean fit, up to 2 where changes agree too, below which a run at speed 1 has other alignments as rivals."""
    rival_cost: float = 0.22
    """The strength that a run loses to each of up to two rivals. Higher loses damaged copies in a series."""
    rival_limits: tuple[float, float, float] = (0.45, 0.9, 1.6)
    """The strengths from which a rival counts at all, counts in full, and is a copy in its own right."""
    series_cost: float = 0.12
    """The strength that a run loses for each e-fold of the references that look like it and are no copy."""
    doubtful: tuple[float, float] = (0.15, 1.5)
    """The strengths between which a run is weighed again with the two videos' roles swapped. Wider takes longer."""
    shortest_gap: float = 0.5
    """Two copies on one alignment that are closer than this are one. Lower notices shorter inserts."""
    longest_gap: float = 3.0
    """And up to this, if both move too fast there to be compared."""
    same_outlines: float = 0.6
    """The fit that their broadest shapes must then have. Lower overlooks a shot that was replaced."""
    shortest_jump: float = 0.1
    """A change of offset that makes two matches. Lower notices smaller trims."""
    jump_significance: float = 4.0
    """Standard errors by which each side of a jump must prefer its own offset. Lower splits slow scenes in vain."""
    telling_changes: float = 1.5
    """How many steps must change, and alike, to fix an offset. With fewer, a match is called still."""

    # Sound
    sure_sound: float = 0.75
    """The mean fit, times the root of the time heard, that is just a copy. Lower hears more, and more by chance."""
    shortest_sound: float = 0.55
    """Sound that is heard for less is no evidence."""
    edge_share: float = 0.3
    """The share of a copy's own fit below which its sound has ended. Higher trims its edges."""
    edge_limits: tuple[float, float] = (0.07, 0.16)
    """The least and the most fit that this may come to."""
    core_share: float = 0.5
    """An end with less than this share of a clean copy's fit must be beyond chance by itself. Higher trims more."""
    gap_share: float = 0.22
    """The share of the fit on both sides that a gap must lack to be other sound. Higher splits at voice-overs."""
    gap_evidence: float = 0.13
    """The fit of both sides, times what the gap lacks, times its length, that ends a match. Lower splits more."""
    different_sound: float = 0.08
    """The fit below which two audible sounds are plainly different."""
    shortest_dub: float = 2.0
    """Other sound, for so long, splits a match by picture and sound. Lower splits at quiet passages too."""

    # Pictures whose sound is plainly different
    dubbed_still: float = 1.5
    """The strength that a still picture then needs. Higher keeps apart more slides that look the same."""
    dubbed_moving: float = 1.1
    """And a moving one. Higher loses dubbed copies that are also badly damaged."""

    def dubbed_bar(self, *, still: bool) -> float:
        return self.dubbed_still if still else self.dubbed_moving


CRITERIA = Criteria()
