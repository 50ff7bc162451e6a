from web.clients import until

PLUG_IN_PAD = """() => {
    const buttons = Array.from({ length: 17 }, () => ({ pressed: false, value: 0 }));
    window.effects = [];
    const vibrationActuator = { playEffect: async (type, effect) => effects.push([type, effect]) };
    const axes = [0, 0, 0, 0];
    window.pad = { id: "Scripted pad", mapping: "standard", axes, buttons, vibrationActuator };
    navigator.getGamepads = () => [window.pad];
}"""


def test_the_pad_rumbles_when_the_hand_meets_the_floor(tab, link):
    tab.page.evaluate(PLUG_IN_PAD)
    until(lambda: link.frame.pad)
    assert tab.page.evaluate("effects") == []
    # A slow tab's pad goes stale, and then counts again only after it has been at rest.
    tab.page.evaluate("let n = 0; setInterval(() => (pad.axes[3] = ++n % 8 ? 1 : 0), 250)")
    tab.page.wait_for_function("() => effects.some(([, effect]) => effect.strongMagnitude > 0.3)")
    assert tab.page.evaluate("effects[0][0]") == "dual-rumble"
    assert link.frame.arms[0].tool_pose[2] < 0.03
