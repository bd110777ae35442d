"""How fast one rotor's shafts, belt and supply turn, through starts, stops and trips."""

import math
from dataclasses import dataclass

from hwsim.fan import Ramp
from hwsim.machine.layout import RotorLayout

HUNTING_S = 10.0


@dataclass
class Drive:
    """Set the fields at any time. Speeds are shares of the full speed.

    A motor with no `inverter` has the mains frequency even while it runs up. `hunting` is the share by
    which an inverter swings the speed. `torque` is what the air asks for at full speed, over the rated
    torque. `belt_slip` is the share of its speed that the fan loses in the belts.
    """

    rotor: RotorLayout
    inverter: bool = True
    hunting: float = 0.0
    torque: float = 1.0
    belt_slip: float = 0.0
    commanded: bool = True
    powered: bool = True

    def __post_init__(self) -> None:
        self.speed, self.fan_speed, self.motor_speed = Ramp(1.0), 1.0, 1.0
        self._coasting: tuple[float, float] | None = None

    def set_speed(self, share: float, over_s: float = 0.0) -> None:
        """Start, stop or change speed on command. This also ends a trip, and replaces snapped belts."""
        if self._coasting:
            self.speed, self._coasting = Ramp(self.fan_speed), None
        self.speed.go(share, over_s)
        self.commanded = share > 0
        self.powered = self.commanded or (self.inverter and self.powered)

    def trip(self, windmills_at: float, time_constant_s: float) -> None:
        """The motor loses its power, and the mine's draught keeps the impeller turning."""
        self.powered, self._coasting = False, (windmills_at, time_constant_s)

    def snap_belts(self, windmills_at: float, time_constant_s: float) -> None:
        """The motor runs on with no load."""
        self._coasting = windmills_at, time_constant_s

    @property
    def is_driven(self) -> bool:
        return self.commanded and not self._coasting

    @property
    def current(self) -> float:
        """Over the rated current. About a third of that magnetises the motor."""
        return math.hypot(0.33, 0.94 * self._load) * self.powered

    @property
    def _load(self) -> float:
        return 0.0 if self._coasting else self.torque * self.speed.value**2

    def advance(self, seconds: float, time_s: float, wander: float) -> dict[str, float]:
        """The frequencies in Hz at the end of this time. `wander` is the supply's own error, as a share."""
        rotor, share = self.rotor, self.speed.advance(seconds)
        self.powered &= self.commanded or share > 0
        field_hz = rotor.motor_hz / (1 - rotor.slip)
        speed_ratio = 1 + wander + self.hunting * math.sin(2 * math.pi * time_s / HUNTING_S)
        motor_hz = field_hz * speed_ratio * max(share - rotor.slip * self._load, 0)
        supply_hz = field_hz * rotor.poles / 2 * speed_ratio * (share if self.inverter else 1)
        if self._coasting:
            left, time_constant_s = self._coasting
            self.fan_speed = left + (self.fan_speed - left) * math.exp(-seconds / time_constant_s)
            motor_hz = motor_hz if self.powered else self.fan_speed * rotor.motor_hz
        else:
            self.fan_speed = motor_hz / rotor.motor_hz * (1 - self.belt_slip)
        self.motor_speed = motor_hz / rotor.motor_hz
        laps = rotor.belt.laps * (1 - self.belt_slip / 2) if rotor.belt else 0
        return {
            f"{rotor.name} fan": self.fan_speed * rotor.rpm / 60,
            f"{rotor.name} motor": motor_hz,
            f"{rotor.name} supply": supply_hz,
            f"{rotor.name} belt": laps * motor_hz,
        }
