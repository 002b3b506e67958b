# yaml-language-server: $schema=../model.schema.json
# Crossing two lanes, after section 1 of Mahmud et al. (AAMAS 2024). Moving twice goes straight on, the
# better route. Turning joins the near lane, a detour. The sensors work only while the vehicle waits, the
# far lane changes quickly, and waiting in the middle is dangerous.
name: cross
discount: 0.95
actions: [wait, move, turn]
doing: {wait: waiting, move: moving, turn: turning}
caution: {wait: 2, move: 0, turn: 0}
step_seconds: 0.8

features:
  ego:
    label: the vehicle
    values: [line, middle, done]
    says: {line: at the line, middle: in the junction, done: through}
    observed: true
    start: line
    next:
      - {when: {action: wait}, then: same}
      - {when: {ego: line, action: move}, then: middle}
      - {then: done}
  near:
    label: the near lane
    values: [clear, busy]
    start: {clear: 0.6, busy: 0.4}
    next:
      - {when: {near: clear}, then: {clear: 0.99, busy: 0.01}}
      - {when: {near: busy}, then: {clear: 0.25, busy: 0.75}}
  far:
    label: the far lane
    values: [clear, busy]
    start: {clear: 0.6, busy: 0.4}
    next:
      - {when: {far: clear}, then: {clear: 0.8, busy: 0.2}}
      - {when: {far: busy}, then: {clear: 0.3, busy: 0.7}}

sensors:
  see_near:
    values: [clear, busy]
    reads:
      - {when: {action: wait}, then: {same as near: 0.85, uniform: 0.15}}
      - {then: uniform}
  see_far:
    values: [clear, busy]
    reads:
      - {when: {action: wait}, then: {same as far: 0.6, uniform: 0.4}}
      - {then: uniform}

rewards:
  time:
    - {when: {ego: [line, middle]}, value: -1, says: losing time}
  route:
    - {when: {ego: middle, action: move}, value: 22, says: taking the direct route}
    - {when: {ego: [line, middle], action: turn}, value: 10, says: taking the detour}
  collision:
    - {when: {ego: line, action: [move, turn], near: busy}, value: -400, says: a collision}
    - {when: {ego: middle, action: move, far: busy}, value: -400, says: a collision}
    - {when: {ego: middle, action: wait, near: busy}, value: -400, says: a collision}
  obstruction:
    - {when: {ego: middle, action: wait}, value: -8, says: blocking the near lane}
    - {when: {ego: middle, action: turn}, value: -2, says: turning late}
