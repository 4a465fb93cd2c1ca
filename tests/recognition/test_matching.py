"""Faces here are points scattered around an identity, as real embeddings are."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.recognition.calls import compare
from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1.evidence_pb2 import GENDER_FEMALE, GENDER_MALE, Pairs
from whosin.v1.recognition_pb2 import (
    CompareFacesRequest,
    DatedFace,
    Enrolment,
    FaceDescriptor,
    MatchFacesRequest,
    PoolFacesRequest,
)
from whosin_server.common.evidence import FIRST_PERSON, NOT_A_FACE, from_messages
from whosin_server.recognition.faces import unit
from whosin_server.recognition.manifest import SHIPPED, read_manifest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MANIFEST = read_manifest(SHIPPED)
YEAR = 365.25


class FaceSampler:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)

    def person(self, like=None, cosine=0.0):
        noise = unit(self.random.normal(size=MANIFEST.width))
        return noise if like is None else unit(cosine * like + np.sqrt(1 - cosine**2) * noise)

    def faces(self, person, count, quality=0.72, day=None, cosine=None):
        """Two clear faces of one person have a cosine of about 0.65."""
        points = (self.person(person, cosine or 1.12 * quality) for _ in range(count))
        return [DatedFace(face=descriptor(point, quality), day=day) for point in points]


def descriptor(point, quality=0.72, **fields):
    embedding = point.astype("<f4").tobytes()
    return FaceDescriptor(model=MANIFEST.version, embedding=embedding, quality=quality, **fields)


def weigh(service, probes, *people, source="likeness"):
    """Return probes by hypotheses: log ratios, read back from the mass functions."""
    enrolled = [it if isinstance(it, Enrolment) else Enrolment(references=it) for it in people]
    matches = service.match_faces(MatchFacesRequest(probes=probes, people=enrolled)).matches
    functions = [getattr(match, source) for match in matches]
    contour = from_messages(functions, FIRST_PERSON + len(people), str).log_contour()
    table = contour - contour[:, [NOT_A_FACE]]
    return table[:, FIRST_PERSON:] if source == "likeness" else table[:, 1:]


def pool(service, references):
    return service.pool_faces(PoolFacesRequest(people=[Enrolment(references=references)])).people[0]


@pytest.fixture
def sampler():
    return FaceSampler()


def test_one_reference_weighs_as_a_pair_does(recognition, sampler):
    ann = sampler.person()
    (reference,) = sampler.faces(ann, 1)
    probes = [
        *sampler.faces(ann, 3),
        *sampler.faces(ann, 3, 0.3),
        *sampler.faces(sampler.person(), 3),
    ]
    pairs = compare(recognition, reference.face, *(probe.face for probe in probes))
    assert weigh(recognition, probes, [reference])[:, 0] == pytest.approx(pairs, abs=1e-3)


def test_pooled_references_weigh_exactly_as_the_references_do(recognition, sampler):
    everyone = [sampler.person() for _ in range(4)]
    people = [
        sampler.faces(who, count) for who, count in zip(everyone, (3, 0, 300, 3), strict=True)
    ]
    probes = [face for who in everyone for face in sampler.faces(who, 50)]
    pooled = [Enrolment(pooled=pool(recognition, references)) for references in people]
    expected = weigh(recognition, probes, *people)
    assert (weigh(recognition, probes, *pooled) == expected).all()
    assert (weigh(recognition, probes, *pooled[:2], *people[2:]) == expected).all()


@pytest.mark.parametrize(
    "damage", [lambda packed: packed[1:], lambda packed: b"\xff" * len(packed)]
)
def test_damaged_pooled_references_are_refused_by_name(recognition, sampler, damage):
    references = sampler.faces(sampler.person(), 2)
    pooled = pool(recognition, references)
    pooled.packed = damage(pooled.packed)
    with pytest.raises(InvalidArgumentError, match=r"people\[1\]\.pooled\.packed"):
        weigh(recognition, references, references, Enrolment(pooled=pooled))


def test_no_references_and_no_quality_say_nothing(recognition, sampler):
    ann = sampler.person()
    useless = sampler.faces(ann, 2, quality=0, cosine=0.8)
    assert weigh(recognition, sampler.faces(ann, 1), [], useless) == pytest.approx(0, abs=1e-5)
    assert weigh(recognition, useless, sampler.faces(ann, 2)) == pytest.approx(0, abs=1e-5)
    assert not recognition.match_faces(MatchFacesRequest(people=[Enrolment()])).matches


@given(st.floats(0, 1), st.floats(0, 1))
def test_the_ratio_is_finite_and_rises_with_the_cosine(first, second):
    cosines = np.linspace(-1, 1, 81, dtype=np.float32)
    ratios = MANIFEST.calibration.log_ratios(cosines, np.float32(first), np.float32(second))
    assert np.isfinite(ratios).all()
    assert np.diff(ratios).min() > -1e-5


def test_several_poor_references_are_worth_more_than_one(recognition, sampler):
    ann = sampler.person()
    probes, references = sampler.faces(ann, 100, 0.4), sampler.faces(ann, 6, 0.4)
    one, six = weigh(recognition, probes, references[:1], references).mean(axis=0)
    assert six > one + 1.5


def test_500_labels_do_not_swallow_a_lookalike_with_5(recognition, sampler):
    ann = sampler.person()
    sister = sampler.person(ann, 0.7)
    people = sampler.faces(ann, 500), sampler.faces(sister, 5)
    for column, person in enumerate((ann, sister)):
        clear, poor = (sampler.faces(person, 200, quality) for quality in (0.72, 0.4))
        assert (weigh(recognition, clear, *people).argmax(axis=1) == column).mean() > 0.98
        assert (weigh(recognition, poor, *people).argmax(axis=1) == column).mean() > 0.85


@pytest.mark.parametrize("right", [5, 30, 400])
def test_one_wrong_label_does_little_harm(recognition, sampler, right):
    ann, stranger = sampler.person(), sampler.person()
    clean, slip = sampler.faces(ann, right), sampler.faces(stranger, 1)
    own = weigh(recognition, sampler.faces(ann, 50), clean, clean + slip)
    assert abs(own[:, 0] - own[:, 1]).max() < 0.3
    alone, outvoted = weigh(recognition, sampler.faces(stranger, 50), slip, clean + slip).T
    assert np.median(alone) > 5
    assert outvoted.max() < 1


def test_a_rare_look_counts_once_it_is_labelled_a_few_times(recognition, sampler):
    ann, disguised = sampler.person(), sampler.person()
    references = sampler.faces(ann, 600) + sampler.faces(disguised, 3)
    assert np.median(weigh(recognition, sampler.faces(disguised, 50), references)) > 3


def test_a_burst_counts_about_once(recognition, sampler):
    ann = sampler.person()
    references = sampler.faces(ann, 3)
    shot = np.frombuffer(references[0].face.embedding, "<f4")
    probes = sampler.faces(ann, 30, 0.5) + sampler.faces(sampler.person(), 30)
    copies, burst = references[:1] * 40, sampler.faces(shot, 40, cosine=0.97)
    once, copied, burst = weigh(
        recognition, probes, references, references + copies, references + burst
    ).T
    assert copied == pytest.approx(once, abs=1e-2)
    assert abs(burst - once).mean() < 0.3


def test_a_look_may_drift_over_the_years(recognition, sampler):
    child, adult = sampler.person(), sampler.person()
    then, now = sampler.faces(child, 1, day=0), sampler.faces(adult, 30, day=20 * YEAR)
    # The one childhood label is not taken for a slip, and counts in full in its own time.
    assert np.median(weigh(recognition, sampler.faces(child, 30, day=YEAR), then + now)) > 3
    # An old label hardly speaks against a face of today, as a recent one would.
    recent = sampler.faces(child, 1, day=20 * YEAR)
    old, new = weigh(recognition, now, then, recent).mean(axis=0)
    assert old > -0.5
    assert new < -3


@pytest.mark.parametrize("count", [2, 7, 300])
def test_order_and_company_do_not_matter(recognition, sampler, count):
    ann = sampler.person()
    references, probes = sampler.faces(ann, count), sampler.faces(ann, 20, 0.5)
    shuffled = [references[row] for row in sampler.random.permutation(count)]
    expected = weigh(recognition, probes, references)
    assert (weigh(recognition, probes, shuffled) == expected).all()
    others = [sampler.faces(sampler.person(), size) for size in (count, 1, 0)]
    among = weigh(recognition, probes[:3], *others, shuffled)
    assert among[:, -1] == pytest.approx(expected[:3, 0], abs=1e-3)


def test_gender_is_discounted_and_yields_to_labelled_faces(recognition, sampler):
    ann = sampler.person()
    probe = DatedFace(face=descriptor(ann, female_log_ratio=50))
    people = [
        Enrolment(gender=GENDER_MALE),
        Enrolment(gender=GENDER_FEMALE),
        Enrolment(),
        Enrolment(gender=GENDER_MALE, references=sampler.faces(ann, 1)),
    ]
    ratios = np.exp(weigh(recognition, [probe], *people, source="gender")[0])
    assert ratios == pytest.approx([0.15, 1.85, 0.15, 1.85, 1, 1])


def test_a_birth_date_speaks_softly_for_and_against(recognition, sampler):
    today = 50 * YEAR
    looks = [{"age": 1, "age_spread": 0.3}, {"age": 35, "age_spread": 0.3}, {}]
    probes = [DatedFace(face=descriptor(sampler.person(), **look), day=today) for look in looks]
    probes.append(DatedFace(face=probes[0].face))
    people = [Enrolment(birth_day=today - years * YEAR) for years in (1, 35, -1)] + [Enrolment()]
    ratios = np.exp(weigh(recognition, probes, *people, source="age"))
    baby, adult = ratios[:2, 2:4]
    assert baby[0] > 5
    assert adult[1] > 1.3
    assert (baby[1], adult[0]) == pytest.approx((0.1, 0.1), abs=0.01)
    # Strangers, the unborn, people with no birth date, and faces with no age or no date.
    assert ratios[:, [0, 1, 4, 5]] == pytest.approx(1)
    assert ratios[2:] == pytest.approx(1)


@pytest.mark.parametrize("log_ratio", [-3, 0, 6])
def test_looking_like_a_thing_bears_on_not_a_face_alone(recognition, sampler, log_ratio):
    probe = DatedFace(face=descriptor(sampler.person(), thing_log_ratio=log_ratio))
    others = weigh(recognition, [probe], Enrolment(), source="thing")
    assert others == pytest.approx(-log_ratio, abs=1e-4)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("embedding", b"short"),
        ("embedding", bytes(4 * MANIFEST.width)),
        ("embedding", b"\xff" * 4 * MANIFEST.width),
        ("quality", 1.5),
        ("quality", np.nan),
        ("female_log_ratio", np.inf),
        ("age", -1),
        ("age", np.nan),
        ("age_spread", 0),
        ("thing_log_ratio", np.nan),
    ],
)
def test_a_bad_descriptor_is_named(recognition, sampler, field, value):
    good, bad = sampler.faces(sampler.person(), 2)
    bad.face.age, bad.face.age_spread = 30, 0.3
    setattr(bad.face, field, value)
    with pytest.raises(InvalidArgumentError, match=rf"^people\[2\].references\[1\].face.{field} "):
        weigh(recognition, [good], [good], [], [good, bad])
    with pytest.raises(InvalidArgumentError, match=rf"^faces\[1\].{field} "):
        compare(recognition, good.face, bad.face)


def test_other_bad_requests_are_named(recognition, sampler):
    (good,) = sampler.faces(sampler.person(), 1)
    with pytest.raises(InvalidArgumentError, match=r"probes\[0\].day"):
        weigh(recognition, [DatedFace(face=good.face, day=np.nan)])
    with pytest.raises(InvalidArgumentError, match=r"people\[0\].gender"):
        weigh(recognition, [good], Enrolment(gender=7))
    with pytest.raises(InvalidArgumentError, match=r"people\[1\].birth_day"):
        weigh(recognition, [good], Enrolment(), Enrolment(birth_day=np.inf))
    with pytest.raises(InvalidArgumentError, match="several calls"):
        weigh(recognition, [good] * 5000, *[Enrolment()] * 5000)
    with pytest.raises(InvalidArgumentError, match=r"pairs\.second"):
        recognition.compare_faces(
            CompareFacesRequest(faces=[good.face], pairs=Pairs(first=[0], second=[1]))
        )
    good.face.model = "another"
    with pytest.raises(FailedPreconditionError, match=r"probes\[0\].face.model is 'another'"):
        weigh(recognition, [good])
