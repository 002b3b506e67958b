# yaml-language-server: $schema=../model.schema.json
# An unprotected left turn. The vehicle pulls forward to the centre of the junction, then turns across the
# oncoming lane into an exit that may be blocked. Edging forward opens the view.
name: left
discount: 0.95
actions: [stop, edge, go]
doing: {stop: waiting, edge: edging forward, go: going}
caution: {stop: 2, edge: 1, go: 0}
step_seconds: 0.8

features:
  ego:
    label: the vehicle
    values: [line, centre, done]
    says: {line: at the line, centre: in the junction, done: through}
    observed: true
    start: line
    next:
      - {when: {ego: line, action: go}, then: centre}
      - {when: {ego: line, action: edge}, then: {line: 0.5, centre: 0.5}}
      - {when: {ego: centre, action: go}, then: done}
      - {then: same}
  oncoming:
    label: the oncoming lane
    values: [clear, busy]
    start: {clear: 0.6, busy: 0.4}
    next:
      - {when: {oncoming: clear}, then: {clear: 0.98, busy: 0.02}}
      - {when: {oncoming: busy}, then: {clear: 0.25, busy: 0.75}}
  exit:
    label: the exit
    values: [clear, blocked]
    start: {clear: 0.75, blocked: 0.25}
    next:
      - {when: {exit: clear}, then: {clear: 0.98, blocked: 0.02}}
      - {when: {exit: blocked}, then: {clear: 0.2, blocked: 0.8}}

sensors:
  see_oncoming:
    values: [clear, busy]
    reads:
      - {when: {action: edge}, then: {same as oncoming: 0.9, uniform: 0.1}}
      - {when: {action: stop, ego: centre}, then: {same as oncoming: 0.6, uniform: 0.4}}
      - {then: {same as oncoming: 0.4, uniform: 0.6}}
  see_exit:
    values: [clear, blocked]
    reads:
      - {when: {ego: centre}, then: {same as exit: 0.8, uniform: 0.2}}
      - {then: {same as exit: 0.4, uniform: 0.6}}

rewards:
  time:
    - {when: {ego: [line, centre]}, value: -1, says: losing time}
  progress:
    - {when: {ego: centre, action: go}, value: 10, says: completing the turn}
  collision:
    - {when: {ego: centre, action: go, oncoming: busy}, value: -400, says: turning into oncoming traffic}
  blocked_exit:
    - {when: {ego: centre, action: go, exit: blocked}, value: -40, says: being stranded across the lane}
  courtesy:
    - {when: {ego: line, action: go, oncoming: busy}, value: -6, says: startling an oncoming driver}
    - {when: {ego: centre, action: edge}, value: -0.6, says: nosing towards the oncoming lane}
    - {when: {ego: centre, action: stop}, value: -0.2, says: standing in the junction}
