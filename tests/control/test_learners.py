from functools import partial

import numpy as np
import pytest

import neuroctl as nc
from neuroctl.control.learners import ActorCritic, FeedbackErrorController, RBFAdaptiveController
from neuroctl.control.learners.actor_critic import box

DT = 0.05
RANGES = [(-1.2, 1.2), (-2, 2), (-5, 5)]
SINE = np.sin(DT * np.arange(2000))
KINDS = {
    "adaptive": partial(RBFAdaptiveController, 1, RANGES[:2], 5, DT),
    "cmac": partial(FeedbackErrorController, 25, 160, RANGES, DT),
    "rbf": partial(FeedbackErrorController, 25, 160, RANGES, DT, basis="rbf"),
}


def at_rest(make):
    def made(*arguments, **options):
        controller = make(*arguments, **options)
        controller.reset(0.0, 0.0)
        return controller

    return made


KINDS = {name: at_rest(make) for name, make in KINDS.items()}
each_kind = pytest.mark.parametrize("make", KINDS.values(), ids=KINDS)


def run(controller, plant, reference, manual=None):
    """Carry on from where the plant is; returns the angles and the moves."""
    rows = []
    for r in reference:
        y = plant.x[0]
        u = controller.step(r, y)
        if manual is not None:
            controller.override(u := manual)
        plant.step(u)
        rows.append((y, u))
    return np.transpose(rows)


@each_kind
def test_learning_beats_the_same_law_without_it(make):
    def error(**options):
        result = nc.closed_loop(nc.plants.robot_arm(noise=0.002), make(**options), SINE)
        return np.abs(result.y - SINE)[-300:].mean()

    assert error() < 0.05 * error(learning=0)


@each_kind
def test_network_learns_the_plant(make):
    controller = make()
    run(controller, nc.plants.robot_arm(), np.sin(DT * np.arange(4000)))
    t = np.linspace(0, 6, 30)
    path = np.column_stack([np.sin(t), np.cos(t), -np.sin(t)])
    f = -10 * np.sin(path[:, 0]) - 2 * path[:, 1]
    if isinstance(controller, RBFAdaptiveController):
        np.testing.assert_allclose(controller.network(path[:, :2])[:, 0], f, atol=0.5)
    else:
        np.testing.assert_allclose(controller.network(path)[:, 0], path[:, 2] - f, atol=0.5)


@pytest.mark.parametrize("basis", ["adaptive", "cmac", "rbf"])
def test_units_and_the_sign_of_the_gain_do_not_matter(basis):
    size, gain, ranges = 1e-3, -50.0, 1e-3 * np.array(RANGES)
    if basis == "adaptive":
        scaled = RBFAdaptiveController(gain * size, ranges[:2], 5, DT)
    else:
        gains = np.array([25, 160]) / (gain * size)
        scaled = FeedbackErrorController(*gains, ranges, DT, basis=basis)
    plant = nc.plants.robot_arm(gain=gain, output=lambda x: size * x[0])
    expected = nc.closed_loop(nc.plants.robot_arm(), KINDS[basis](), SINE[:300]).y
    np.testing.assert_allclose(
        nc.closed_loop(plant, scaled, size * SINE[:300]).y / size, expected, atol=2e-3
    )


@pytest.mark.parametrize(("kp", "kd", "delay"), [(25, 10, 0), (15, 60, 2)])
def test_feedback_error_learning_does_not_run_away_in_a_loop_that_rings(kp, kd, delay):
    path = 0.5 * np.sin(2.5 * DT * np.arange(8000))

    def error(**options):
        learner = at_rest(FeedbackErrorController)(kp, kd, RANGES, DT, (-15, 15), **options)
        return np.std((run(learner, nc.plants.robot_arm(delay=delay), path)[0] - path)[-4000:])

    assert error() < 0.5 * error(learning=0)


def test_textbook_settings_give_the_known_errors():
    r, errors = np.sin(0.01 * np.arange(3000)), []
    for learning in 0, 50:
        plant = nc.Plant.from_ode(
            lambda x, u: (x[1], u[0] - 10 * np.sin(x[0]) - 2 * x[1]),
            dt=0.01,
            substeps=1,
            output=lambda x: x[0],
            x0=(0, 0),
            u0=0,
        )
        law = RBFAdaptiveController(1, [(-2, 2)] * 2, 5, 0.01, learning=learning, measured=True)
        law.reset(0.0, 0.0)
        errors.append(np.abs(run(law, plant, r)[0] - r)[2400:].max())
    assert errors[0] == pytest.approx(0.27, abs=0.01)
    assert errors[1] < 0.015


@each_kind
def test_no_wind_up_and_no_offset(make):
    controller, plant = make((-6, 6)), nc.plants.robot_arm(load=0.5)
    assert run(controller, plant, np.full(1000, 1.1))[1][-1] == 6
    y, u = run(controller, plant, np.full(400, 0.3))
    assert u[:2].min() < 6
    assert np.abs(y[60:] - 0.3).max() < 0.05
    assert y[-1] == pytest.approx(0.3, abs=1e-4)


@each_kind
def test_no_bump_at_switch_on_or_after_manual(make):
    angle = np.arcsin(0.42)
    controller, plant = make((-10, 10)), nc.plants.robot_arm(x0=(angle, 0), u0=4.2)
    controller.reset(4.2, angle)
    np.testing.assert_allclose(run(controller, plant, np.full(50, angle))[1], 4.2, atol=1e-6)

    run(controller, plant, np.full(10, -0.5))
    run(controller, plant, [angle], manual=4.2)
    weights = controller.network.weights
    run(controller, plant, np.full(600, angle), manual=4.2)
    assert (controller.network.weights == weights).all()
    np.testing.assert_allclose(run(controller, plant, np.full(50, angle))[1], 4.2, atol=1e-6)

    run(controller, plant, np.full(100, 0.0), manual=4.2)
    y, u = run(controller, plant, np.zeros(300))
    assert abs(u[0] - 4.2) < 1.2  # One sample of integral action.
    assert abs(y[-1]) < 1e-3


@each_kind
def test_controls_through_an_actuator_that_rounds_every_move(make):
    controller, plant = make((-10, 10)), nc.plants.robot_arm()
    for _ in range(400):
        controller.override(u := round(controller.step(0.5, plant.x[0]), 2))
        plant.step(u)
    assert plant.x[0] == pytest.approx(0.5, abs=0.01)


@each_kind
def test_bad_readings_hold_the_move_and_teach_nothing(make):
    controller = make()
    controller.reset(4.2, 0.5)
    for y in 0.5, 0.5, np.nan, np.inf, 1e300, 0.5:
        assert controller.step(0.5, y) == 4.2
        assert controller.status == ("ok" if y == 0.5 else "bad reading")
    assert not controller.network.weights.any()


@each_kind
@pytest.mark.parametrize("seed", range(2))
def test_hostile_readings_keep_the_limits_and_are_recovered_from(make, seed):
    rng, controller = np.random.default_rng(seed), make((-9, 9), 3)
    odd = [np.nan, np.inf, -1e308, 1e-320, 2000.0, -50.0, 1.0, 0.0, -1.0]
    odd = odd if seed else np.linspace(-1, 1, 9)  # False readings that look plausible.
    moves = [0.0] + [controller.step(*rng.choice(odd, 2)) for _ in range(500)]
    assert np.abs(moves).max() <= 9
    assert np.abs(np.diff(moves)).max() <= 3 + 1e-12
    y, _ = run(controller, nc.plants.robot_arm(), np.full(800, 0.4))
    assert y[-1] == pytest.approx(0.4, abs=1e-3)


@each_kind
def test_a_saved_learner_carries_on_exactly(make, tmp_path):
    controller, plant = make((-15, 15)), nc.plants.robot_arm()
    run(controller, plant, SINE[:200])
    nc.save(controller, tmp_path / "learner.json")
    loaded, twin = nc.load(tmp_path / "learner.json"), plant.changed(x0=plant.x)
    assert (run(loaded, twin, SINE[200:300]) == run(controller, plant, SINE[200:300])).all()
    assert str(loaded.summary()) == str(controller.summary())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: RBFAdaptiveController(0, RANGES[:2], 5, DT), "with its sign"),
        (lambda: RBFAdaptiveController(1, RANGES, 5, DT), "one for its speed"),
        (lambda: RBFAdaptiveController(1, RANGES[:2], 50, DT), "too fast"),
        (lambda: FeedbackErrorController(1, -1, (0, 1)), "sign"),
        (lambda: FeedbackErrorController(1, 0, (0, 1), limits=(1, 0)), "low one first"),
    ],
)
def test_bad_settings_are_refused(attempt, message):
    with pytest.raises(nc.InputError, match=message):
        attempt()


def test_every_box_has_its_own_number():
    axes = (-1, 0, 1), (-1, 0, 1), np.radians([-9, -3, -0.5, 0.5, 3, 9]), (-1, 0, 1)
    states = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 4)
    assert sorted(map(box, states)) == list(range(162))


def test_actor_critic_balances_the_plant_itself(tmp_path):
    nc.save(ActorCritic.train(random_state=1), tmp_path / "policy.json")
    policy, plant = nc.load(tmp_path / "policy.json"), nc.plants.cart_pole()
    assert policy.balanced
    assert policy.trials[0] < 200
    states = np.array([plant.step(policy.force(plant.x)) for _ in range(3000)])
    assert (np.abs(states[:, [0, 2]]) < [2.4, np.radians(12)]).all()
    assert (policy.balance(3001)[1:] == states).all()


def test_actor_critic_says_when_it_has_not_learnt():
    with pytest.warns(nc.NeuroctlWarning, match="has not learnt"):
        assert not ActorCritic.train(trials=100, actor_rate=0).balanced
