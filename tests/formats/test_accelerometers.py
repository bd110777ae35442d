"""Only accelerometers are analysed, what was left out is said, and a failed sensor is never left out."""

import numpy as np
import pytest
import scipy.io
import scipy.signal
import soundfile

from edge.formats import open_recording

RATE_HZ, COUNT = 2000, 1500
TIME_S = np.arange(COUNT) / RATE_HZ


def noise(seed, size=0.1, mean=0.0):
    return np.random.default_rng(seed).normal(mean, size, COUNT)


def pulses(hz=25.0, share=0.1):
    return np.where(TIME_S * hz % 1 < share, 4.5, -0.6) + noise(99, 0.03)


@pytest.fixture
def opened(tmp_path):
    def write(heading, *columns, **options):
        columns = columns or [noise(seed) for seed in range(heading.count(",") + 1)]
        path = tmp_path / "a.csv"
        np.savetxt(path, np.transpose(columns), "%.5f", ",", header=heading, comments="", encoding="utf-8")
        return open_recording(path, rate_hz=RATE_HZ, **options)

    return write


def kinds(recording):
    return "".join(channel.quantity[0] for channel in recording.stream.channels)


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("ax,ay,az,gx,gy,gz,mx,my,mz", "aaaoooooo"),
        ("gx,gy,gz", "aaa"),
        ("gFx,gFy,gFz,wx,wy,wz,Bx", "aaaoooo"),
        ("xAccl,yAccl,zAccl,xGyro,q0,q1", "aaaooo"),
        ("x,y,z,rx,ry,rz", "aaaooo"),
        ("AccX,AccY,AccZ,w,x,y,z", "aaaoooo"),
        ("Accelerometer X (g),Magnetometer X (G),Gravity X (g),Light (lx)", "aooo"),
        ("加速度X(g),角速度X(°/s),磁场X", "aoo"),
        ("acc,acc_temp,acc range", "aoo"),
        ("vibration_1,Ia,Ib,U", "aooo"),
        ("s1,s2,Ia,Ib,Ic,motor_current_a,roll,pitch", "aaoooooo"),
        ("IH,IV,IA", "aaa"),
        ("x,y,z,I1,I2,V1", "aaaooo"),
        ("V1,H1,A1", "aaa"),
        ("s1,I_u,I_v,I_w,U-phase", "aoooo"),
        ("AcX,AcY,AcZ,Tmp,GyX,GyY", "aaaooo"),
        ("lin_x,lin_y,rot_x,rot_y", "aaoo"),
        ("Ax (g),Ay (g),Mx (G),My (G)", "aaoo"),
        ("acc (g),acc RMS (g),acc_covariance0", "aoo"),
        ("s1 (I/B),s2 (left),s3 (klux),s4 (kg/h)", "aaoo"),
        ("s1,s2 (hPa),s3 (uT)", "aoo"),
        ("DE (g),FE,Motor axial,magnet mount (g),ch4 (V)", "aaaao"),
        ("sensor1 (g),sensor2,pwr", "aao"),
        ("Voltage_0,Voltage_1", "aa"),
        ("hor,ver,ax,pump 2", "aaaa"),
        ("ch1,ch2,T", "aao"),
        ("near_x,near_y,far_x,far_y", "aaaa"),
        ("a,b,c\ng,furlong,g", "aoa"),
    ],
)
def test_names_and_units_tell_accelerometers_from_the_rest(opened, heading, expected):
    recording = opened(heading, *map(noise, range(len(expected))))
    assert kinds(recording) == expected
    for channel in recording.stream.channels:
        assert channel.quantity == "acceleration" or any(channel.name in note for note in recording.notes)


def test_choosing_a_column_outranks_a_guess_but_not_its_unit(opened):
    assert kinds(opened("DE (g),spare,oil (°C)", channels=["spare", "oil"])) == "ao"


@pytest.mark.parametrize("seed", range(8))
def test_a_pulse_train_is_known_by_its_shape(opened, seed):
    rng = np.random.default_rng(seed)
    train = pulses(rng.uniform(8, 50), rng.uniform(0.08, 0.9)) * rng.choice([-1, 1])
    assert kinds(opened("", noise(1), train)) == "at"


def test_a_pulse_train_is_found_in_any_format_and_kept_with_the_chosen(tmp_path):
    both = np.transpose([pulses(), noise(1)]) / 8
    soundfile.write(tmp_path / "a.wav", both, RATE_HZ)
    scipy.io.savemat(tmp_path / "a.mat", {"data": both, "fs": RATE_HZ})
    assert [kinds(open_recording(path, channels=["2"])) for path in tmp_path.iterdir()] == ["at"] * 2


def test_narrow_pulses_through_an_anti_alias_filter_are_still_pulses(opened):
    fine = np.arange(8 * COUNT) / (8 * RATE_HZ) * 24.3 % 1 < 0.05
    assert kinds(opened("", noise(1), scipy.signal.resample_poly(5.0 * fine, 1, 8))) == "at"


def test_pulses_of_one_sample_on_a_quiet_line_are_a_tachometer(opened):
    assert kinds(opened("", noise(1), noise(2, 0.01) + 5 * (np.arange(COUNT) % 80 == 0))) == "at"


def test_a_logic_signal_that_is_high_half_the_time_is_a_tachometer(opened):
    assert kinds(opened("", noise(1), TIME_S * 24.3 % 1 < 0.5)) == "at"


def test_an_encoder_is_no_tachometer(opened):
    assert kinds(opened("", noise(1), pulses(400, 0.5))) == "ao"


FAULTY = {
    "impacts": noise(2) + 3 * (np.arange(COUNT) % 113 == 0),
    "decaying impacts": noise(2, 0.01) + np.exp(-(np.arange(COUNT) % 113) / 9),
    "unbalance": np.sin(2 * np.pi * 25 * TIME_S),
    "clipped": np.clip(3 * np.sin(2 * np.pi * 25 * TIME_S) + noise(2), -1, 1),
    "clipped cleanly": np.clip(4 * np.sin(2 * np.pi * 24.3 * TIME_S), -1, 1),
    "clipped hard": np.clip(40 * np.sin(2 * np.pi * 24.3 * TIME_S) + noise(2), -2, 2),
    "clipped before the noise": np.clip(20 * np.sin(2 * np.pi * 24.3 * TIME_S), -1, 1) + noise(2, 0.01),
    "clipped in counts": np.clip(512 + 9000 * np.sin(2 * np.pi * 24.3 * TIME_S), 0, 1023).round(),
    "dead": np.zeros(COUNT),
    "at its rail": np.full(COUNT, 5.0),
    "stuck": np.where(np.arange(COUNT) < 20, noise(2), 0.1),
    "quiet and coarse": noise(2, 0.3).round(),
}


@pytest.mark.parametrize("how", FAULTY)
@pytest.mark.parametrize("heading", ["", "s1,s2", "motor,fan"])
def test_a_faulty_machine_or_sensor_is_still_an_accelerometer(opened, heading, how):
    assert kinds(opened(heading, noise(1), FAULTY[how])) == "aa"


def test_settings_are_constant_for_long_spans(opened):
    steps = np.arange(COUNT) // 400 * 10
    assert kinds(opened("rig,level,s1,s2", np.ones(COUNT), 40 - steps, noise(1), noise(2))) == "ooaa"
    assert kinds(opened("", noise(1), steps)) == "ao"


@pytest.mark.parametrize("gravity", [0, 9.81])
def test_the_length_of_a_vector_is_no_fourth_axis(opened, gravity):
    axes = [noise(1), noise(2), noise(3, mean=gravity)]
    length = np.linalg.norm(axes, axis=0)
    assert kinds(opened("", *axes, length)) == "aaao"
    assert kinds(opened("s (g),z (g),x (g),y (g)", length, axes[2], *axes[:2])) == "oaaa"
    assert kinds(opened("", *axes, *axes)) == "a" * 6


@pytest.mark.parametrize(
    ("heading", "means"),
    [
        ("g_x,g_y,m_x,m_y", [0] * 4),
        ("", [0, 0, 1, 0, 0, 0, 0]),
        ("", [0, 0, 1, 0, 0, 0]),
        ("", [0, 0, 0, 1002]),
    ],
)
def test_where_it_cannot_be_told_the_user_is_asked(opened, fanwatch, heading, means):
    path = opened(heading, *(noise(seed, mean=mean) for seed, mean in enumerate(means))).path
    asked = fanwatch("analyze", path, "--rate", RATE_HZ)
    assert asked.code == 2 and "choose those with --channels" in asked.err
    assert "choose those with --channels" in fanwatch("info", path, "--rate", RATE_HZ).out
    assert kinds(open_recording(path, rate_hz=RATE_HZ, channels=["1", "2"])) == "aa"


def test_gravity_in_counts_is_no_reason_to_ask(opened):
    assert kinds(opened("", noise(1, 30), noise(2, 30), noise(3, 30, 16_384))) == "aaa"


def test_replay_says_what_it_left_out(opened, fanwatch):
    result = fanwatch("replay", opened("ax,ay,gx").path, "--rate", RATE_HZ, "--speed", "max")
    assert "left out gx" in result.err


@pytest.mark.parametrize("name", ["ball_run1", "speed_1200"])
def test_a_files_only_signal_is_also_called_ch1(tmp_path, name):
    scipy.io.savemat(path := tmp_path / "a.mat", {name: noise(1)})
    recording = open_recording(path, rate_hz=RATE_HZ, channels=["ch1"])
    assert [channel.name for channel in recording.stream.accelerometers] == [name]
