"""The MuJoCo model: a table, three cubes, and a hand that slides along x, y and z with two fingers."""

from ..state import CEILING, CUBES, EDGE, HALF
from .bodies import FINGER, FINGER_HEIGHT, PALM, PALM_HEIGHT
from .servos import CUBE_MASS, DAMPING, FINGER_MASS, FINGER_STIFFNESS, GRAVITY, PALM_MASS, STIFFNESS, TIMESTEP

CUBE_FRICTION, HAND_FRICTION = 0.6, 1.0
"""Friction coefficients. The hand's holds in all of its contacts."""
_SINKING = 1.5e-4
"""The table is raised by this, so that the base of a tower rests within bounds on its soft contacts."""

_SIDE = EDGE + HALF
# However a cube turns, its centre is at least HALF from a wall, and so within the observation space.
_WALLS = [(f"{-sign * _SIDE} 0 0", f"{sign} 0 0") for sign in (1, -1)]
_WALLS += [(f"0 {-sign * _SIDE} 0", f"0 {sign} 0") for sign in (1, -1)]
_WALLS += [(f"0 0 {CEILING + HALF}", "0 0 -1")]


def _numbers(values: tuple[float, ...]) -> str:
    return " ".join(map(str, values))


def _finger(name: str, sign: int) -> str:
    return f"""
      <body name="{name}" gravcomp="1">
        <joint name="{name}" axis="{sign} 0 0"/>
        <geom class="hand" pos="{sign * FINGER[0]} 0 {FINGER_HEIGHT}" size="{_numbers(FINGER)}"
              mass="{FINGER_MASS}"/>
      </body>"""


def _cube(cube: int) -> str:
    return f"""
    <body name="cube {cube}">
      <freejoint/>
      <geom size="{HALF} {HALF} {HALF}" mass="{CUBE_MASS}" contype="1" conaffinity="1"/>
    </body>"""


MJCF = f"""
<mujoco model="stacking">
  <size memory="1M"/>
  <option timestep="{TIMESTEP}" gravity="0 0 {-GRAVITY}"
          integrator="discrete" cone="elliptic" tolerance="1e-6">
    <flag autoreset="disable" speculative="enable"/>
  </option>
  <default>
    <joint type="slide"/>
    <geom type="box" contype="1" conaffinity="0" friction="{CUBE_FRICTION}"
          solref="0.02 1" solimp="0.99 0.99"/>
    <default class="hand"><geom friction="{HAND_FRICTION}" solref="{TIMESTEP} 1" priority="1"/></default>
    <default class="wall"><geom type="plane" size="1 1 1" rgba="0 0 0 0"/></default>
  </default>
  <worldbody>
    <geom name="table" type="plane" pos="0 0 {_SINKING}" size="{_SIDE} {_SIDE} 1"/>
    {"".join(f'<geom class="wall" pos="{place}" zaxis="{normal}"/>' for place, normal in _WALLS)}
    <body name="hand" gravcomp="1">
      <joint name="x" axis="1 0 0"/> <joint name="y" axis="0 1 0"/> <joint name="z" axis="0 0 1"/>
      <geom class="hand" pos="0 0 {PALM_HEIGHT}" size="{_numbers(PALM)}" mass="{PALM_MASS}"/>
      {_finger("left", -1)}{_finger("right", 1)}
    </body>
    {"".join(map(_cube, range(CUBES)))}
  </worldbody>
  <actuator>
    {"".join(f'<position joint="{axis}" kp="{STIFFNESS}" kv="{DAMPING}"/>' for axis in "xyz")}
    {"".join(f'<position joint="{name}" kp="{FINGER_STIFFNESS}"/>' for name in ("left", "right"))}
  </actuator>
</mujoco>
"""
