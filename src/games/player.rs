//! The two players.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Player {
    Alice,
    Bob,
}

impl Player {
    pub fn from_is_alice(is_alice: bool) -> Self {
        if is_alice { Self::Alice } else { Self::Bob }
    }

    pub fn opponent(self) -> Self {
        Self::from_is_alice(self == Self::Bob)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Alice => "Alice",
            Self::Bob => "Bob",
        }
    }
}
