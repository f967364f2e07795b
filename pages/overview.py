from inspector.ui import chips, session, widgets

model = session.model()
engine = session.engine(model)
widgets.answer("x `y`", "warning")
ids = engine.encode(["Hello world <|endoftext|>\n\tनमस्ते दुनिया 👨‍👩‍👧 🇫🇷 <script>"], True)[0]
chips.show(chips.chips_of(model, ids), "a", ids=True)
chips.show(chips.chips_of(model, ids), "b")
