# Entering a roundabout. One car circulates and may leave before our entry, which its indicator half tells;
# a cyclist rides on the path that crosses the entry, behind a hedge. The figures are made up. 2,646 states.
name: roundabout
discount: 0.95
step_seconds: 0.5
actions: [brake, hold, accelerate]
features:
  ego_x:
    values: [0, 1, 2, 3, 4, 5, 6]  # the cycle path is at 3, the line at 4, the circle at 5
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
      - {when: {ego_x: 5, next ego_v: 2}, then: 6}
      - {then: same}
  ego_v:
    values: [0, 1, 2]
    observed: true
    start: 2
    next:
      - {when: {ego_v: [0, 1], action: brake}, then: 0}
      - {when: {action: brake}, then: 1}
      - {when: {ego_v: 0, action: accelerate}, then: {0: 0.1, 1: 0.9}}
      - {when: {action: accelerate}, then: 2}
      - {then: same}
  car:
    label: the circulating car's place
    values: [none, opposite, quarter, exit, near, entry, past]
    start: {none: 0.4, opposite: 0.3, quarter: 0.2, exit: 0.1}
    next:
      - {when: {car: [none, past]}, then: {none: 0.8, opposite: 0.2}}
      - {when: {car: opposite}, then: {opposite: 0.3, quarter: 0.7}}
      - {when: {car: quarter}, then: {quarter: 0.3, exit: 0.7}}
      - {when: {car: exit, route: leaves}, then: {exit: 0.2, none: 0.8}}
      - {when: {car: exit, route: yields}, then: {exit: 0.7, near: 0.3}}
      - {when: {car: exit}, then: {exit: 0.1, near: 0.9}}
      - {when: {car: near}, then: {near: 0.2, entry: 0.8}}
      - {then: {entry: 0.2, past: 0.8}}
  route:
    label: the circulating car's intent
    values: [leaves, passes, yields]
    start: {leaves: 0.45, passes: 0.45, yields: 0.1}
    next:
      - {when: {car: [none, past]}, then: {leaves: 0.45, passes: 0.45, yields: 0.1}}
      - {then: same}
  cyclist:
    label: the cyclist's place
    values: [none, far, hedge, kerb, crossing, gone]
    start: {none: 0.7, far: 0.2, hedge: 0.1}
    next:
      - {when: {cyclist: [none, gone]}, then: {none: 0.95, far: 0.05}}
      - {when: {cyclist: far}, then: {far: 0.5, hedge: 0.5}}
      - {when: {cyclist: hedge}, then: {hedge: 0.4, kerb: 0.5, none: 0.1}}
      - {when: {cyclist: kerb}, then: {kerb: 0.4, crossing: 0.6}}
      - {then: {crossing: 0.4, gone: 0.6}}
sensors:
  radar:
    values: [none, far, close]
    reads:
      - {when: {car: [none, past]}, then: {none: 0.9, far: 0.07, close: 0.03}}
      - {when: {car: [opposite, quarter]}, then: {none: 0.2, far: 0.7, close: 0.1}}
      - {then: {none: 0.03, far: 0.12, close: 0.85}}
  indicator:
    values: [dark, blinking]
    reads:
      - {when: {car: [quarter, exit], route: leaves}, then: {dark: 0.4, blinking: 0.6}}
      - {then: {dark: 0.97, blinking: 0.03}}
  camera:
    values: [nobody, cyclist]
    reads:
      - {when: {cyclist: [kerb, crossing]}, then: {nobody: 0.1, cyclist: 0.9}}
      - {when: {cyclist: hedge, ego_x: [2, 3]}, then: {nobody: 0.5, cyclist: 0.5}}
      - {then: {nobody: 0.98, cyclist: 0.02}}
rewards:
  time:
    - {when: {ego_x: {not: 6}}, value: -1, says: losing time}
  comfort:
    - {when: {ego_x: {not: 6}, action: brake, ego_v: 2}, value: -0.5, says: braking at speed}
  cyclist:
    - {when: {ego_x: 3, cyclist: crossing}, value: -150, says: endangering the cyclist}
    - {when: {ego_x: 2, ego_v: [1, 2], action: accelerate, cyclist: crossing}, value: -150, says: endangering the cyclist}
    - {when: {ego_x: 2, ego_v: 2, action: hold, cyclist: crossing}, value: -150, says: endangering the cyclist}
  car:
    - {when: {ego_x: 5, car: [near, entry]}, value: -80, says: cutting in}
    - {when: {ego_x: 4, ego_v: [1, 2], action: accelerate, car: [near, entry]}, value: -80, says: cutting in}
    - {when: {ego_x: 4, ego_v: 2, action: hold, car: [near, entry]}, value: -80, says: cutting in}
