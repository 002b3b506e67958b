# Driving along a row of parked cars. One may reverse out, and a dog may run from behind a van. There are
# 48 observed values of 60 hidden states each. The figures are made up. 2,880 states.
name: car_park
discount: 0.95
step_seconds: 1
actions: [brake, hold, accelerate, hoot]
features:
  ego_x:
    values: [0, 1, 2, 3, 4, 5, 6, 7]  # the car is parked at 3, and the van at 5
    observed: true
    start: 0
    next:
      - {when: {next ego_v: 0}, then: same}
      - {when: {ego_x: 0, next ego_v: 1}, then: 1}
      - {when: {ego_x: 0, next ego_v: 2}, then: 2}
      - {when: {ego_x: 1, next ego_v: 1}, then: 2}
      - {when: {ego_x: 1, next ego_v: 2}, then: 3}
      - {when: {ego_x: 2, next ego_v: 1}, then: 3}
      - {when: {ego_x: 2, next ego_v: 2}, then: 4}
      - {when: {ego_x: 3, next ego_v: 1}, then: 4}
      - {when: {ego_x: 3, next ego_v: 2}, then: 5}
      - {when: {ego_x: 4, next ego_v: 1}, then: 5}
      - {when: {ego_x: 4, next ego_v: 2}, then: 6}
      - {when: {ego_x: 5, next ego_v: 1}, then: 6}
      - {then: 7}
  ego_v:
    values: [0, 1, 2]
    observed: true
    start: 1
    next:
      - {when: {action: brake}, then: 0}
      - {when: {ego_v: 0, action: accelerate}, then: 1}
      - {when: {action: accelerate}, then: 2}
      - {then: same}
  light:
    values: [day, dusk]
    observed: true
    start: {day: 0.7, dusk: 0.3}
    next: same
  car:
    label: the parked car
    values: [empty, occupied, in_gear, reversing, gone]
    start: {empty: 0.6, occupied: 0.3, in_gear: 0.1}
    next:
      - {when: {car: occupied}, then: {occupied: 0.8, in_gear: 0.15, empty: 0.05}}
      - {when: {car: in_gear, driver: [looking, warned]}, then: {in_gear: 0.95, reversing: 0.05}}
      - {when: {car: in_gear}, then: {in_gear: 0.4, reversing: 0.6}}
      - {when: {car: reversing}, then: {reversing: 0.6, gone: 0.4}}
      - {then: same}
  driver:
    label: its driver
    values: [looking, distracted, warned]
    start: {looking: 0.6, distracted: 0.4}
    next:
      - {when: {action: hoot}, then: warned}
      - {when: {driver: warned}, then: {warned: 0.7, looking: 0.2, distracted: 0.1}}
      - {then: same}
  dog:
    label: the dog
    values: [none, leashed, loose, running]
    start: {none: 0.8, leashed: 0.15, loose: 0.05}
    next:
      - {when: {dog: leashed}, then: {leashed: 0.85, loose: 0.05, none: 0.1}}
      - {when: {dog: loose}, then: {loose: 0.5, running: 0.3, leashed: 0.2}}
      - {when: {dog: running}, then: {running: 0.4, none: 0.6}}
      - {then: same}
sensors:
  lamps:
    values: [dark, white]
    reads:
      - {when: {car: [in_gear, reversing], light: dusk}, then: {dark: 0.02, white: 0.98}}
      - {when: {car: [in_gear, reversing]}, then: {dark: 0.25, white: 0.75}}
      - {then: {dark: 0.97, white: 0.03}}
  camera:
    values: [nothing, animal]
    reads:
      - {when: {dog: running}, then: {nothing: 0.1, animal: 0.9}}
      - {when: {dog: [leashed, loose], ego_x: [3, 4], light: day}, then: {nothing: 0.4, animal: 0.6}}
      - {then: {nothing: 0.98, animal: 0.02}}
rewards:
  time:
    - {when: {ego_x: {not: 7}}, value: -1, says: losing time}
  noise:
    - {when: {action: hoot}, value: -2, says: making a noise}
  car:
    - {when: {ego_x: 3, car: reversing}, value: -50, says: being hit by the car}
    - {when: {ego_x: 2, ego_v: [1, 2], action: accelerate, car: reversing}, value: -50, says: being hit by the car}
    - {when: {ego_x: 2, ego_v: 2, action: [hold, hoot], car: reversing}, value: -50, says: being hit by the car}
  dog:
    - {when: {ego_x: [4, 5], ego_v: 2, dog: running}, value: -90, says: endangering the dog}
    - {when: {ego_x: 5, ego_v: 1, dog: running}, value: -30, says: endangering the dog}
