# yaml-language-server: $schema=../model.schema.json
# A traffic light with oncoming traffic. The light decides whether the vehicle may cross the line. Once it
# is inside the junction, it must let an oncoming car pass before it turns.
name: light
discount: 0.95
actions: [stop, edge, go]
doing: {stop: waiting, edge: edging forward, go: going}
caution: {stop: 2, edge: 1, go: 0}
step_seconds: 0.8

features:
  ego:
    label: the vehicle
    values: [approach, line, inside, done]
    says: {approach: approaching, line: at the line, inside: in the junction, done: through}
    observed: true
    start: approach
    next:
      - {when: {ego: approach, action: go}, then: line}
      - {when: {ego: approach, action: edge}, then: {approach: 0.5, line: 0.5}}
      - {when: {ego: line, action: go}, then: inside}
      - {when: {ego: line, action: edge}, then: {line: 0.6, inside: 0.4}}
      - {when: {ego: inside, action: go}, then: done}
      - {then: same}
  light:
    label: the traffic light
    values: [red, green, amber]
    start: {red: 0.55, green: 0.4, amber: 0.05}
    next:
      - {when: {light: red}, then: {red: 0.93, green: 0.07}}
      - {when: {light: green}, then: {green: 0.96, amber: 0.04}}
      - {when: {light: amber}, then: {amber: 0.5, red: 0.5}}
  oncoming:
    label: the oncoming car
    values: [none, near]
    says: {none: far away, near: near}
    start: {none: 0.7, near: 0.3}
    next:
      - {when: {oncoming: none}, then: {none: 0.97, near: 0.03}}
      - {when: {oncoming: near}, then: {none: 0.3, near: 0.7}}

sensors:
  see_light:
    values: [red, green, amber]
    reads: {same as light: 0.7, uniform: 0.3}
  see_oncoming:
    values: [none, near]
    reads:
      - {when: {action: edge}, then: {same as oncoming: 0.9, uniform: 0.1}}
      - {when: {action: stop, ego: inside}, then: {same as oncoming: 0.7, uniform: 0.3}}
      - {then: {same as oncoming: 0.4, uniform: 0.6}}

rewards:
  time:
    - {when: {ego: {not: done}}, value: -1, says: losing time}
  progress:
    - {when: {ego: inside, action: go}, value: 20, says: clearing the junction}
  red_light:
    - {when: {ego: line, light: red, action: go}, value: -200, says: running a red light}
    - {when: {ego: line, light: red, action: edge}, value: -120, says: creeping over the line at red}
    - {when: {ego: line, light: amber, action: [edge, go]}, value: -8, says: entering on amber}
  collision:
    - {when: {ego: inside, oncoming: near, action: go}, value: -400, says: hitting the oncoming car}
  obstruction:
    - {when: {ego: inside, action: edge}, value: -0.8, says: nosing towards the oncoming lane}
    - {when: {ego: inside, action: stop}, value: -0.5, says: standing in the junction}
    - {when: {ego: approach, action: stop}, value: -0.5, says: stopping short of the line}
    - {when: {ego: approach, action: edge}, value: -0.3, says: dawdling on the approach}
