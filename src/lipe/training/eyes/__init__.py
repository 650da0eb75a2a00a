"""Training of the eye network, which every gaze model shares."""
