//! Random types within the subset.

use fastrand::Rng;

const INTEGERS: [&str; 7] = ["u8", "i8", "u16", "i32", "u32", "i64", "u64"];
const COLLECTIONS: [&str; 6] = ["self.o", "self.t", "self.v", "self.q", "self.m", "self.s"];
pub(crate) const METHODS: [&str; 3] = ["f", "g", "h"];
pub(crate) const CONDITIONS: [&str; 6] = [
    "true",
    "x1 == x2",
    "x1 != x2",
    "r1 == r2",
    "x1 < x2 && r1 != r2",
    "self.h(x1) == self.h(x2) && x1 > 0",
];

/// In these templates `N` is any integer expression, `B` a Boolean one, `O` an option, `K` a small
/// key, `S` a statement, `I` the integer type, `J` any other, and `%` a small literal.
const INTS: &[&str] = &[
    "(N + N)",
    "(N - N)",
    "(N * %)",
    "(N * N)",
    "(N / N)",
    "(N / %)",
    "N.rem_euclid(%)",
    "(N & N)",
    "(N | %)",
    "(N ^ N)",
    "(!N)",
    "(N << (%))",
    "(N >> K)",
    "(N as J as I)",
    "N.min(N)",
    "std::cmp::max(N, N)",
    "N.clamp(N, N)",
    "N.saturating_add(N)",
    "N.saturating_sub(N)",
    "N.saturating_mul(%)",
    "N.wrapping_neg()",
    "(N.abs_diff(N) as I)",
    "N.overflowing_add(N).0",
    "(B as I)",
    "(if B { N } else { N })",
    "O.unwrap_or(N)",
    "O.unwrap_or_default()",
    "O.map_or(N, |y| y + N)",
    "O.unwrap_or_else(|| N)",
    "O.unwrap()",
    "(match O { Some(y @ 1..=3) => y, Some(0) | None => N, Some(y) if B => y - N, _ => N })",
    "(self.v.len() as I)",
    "(self.q.len() as I)",
    "(self.m.len() as I)",
    "(self.s.len() as I)",
    "self.v[K]",
    "self.v.iter().sum::<I>()",
    "self.m.values().sum::<I>()",
    "I::try_from(N as J).unwrap_or(N)",
    "(N.count_ones() as I)",
    "self.t[K]",
    "(self.t.iter().filter(|&&y| y > N).count() as I)",
    "(match N.cmp(&N) { std::cmp::Ordering::Less => N, _ => N })",
];
const BOOLS: &[&str] = &[
    "(N == N)",
    "(N < N)",
    "(N >= N)",
    "(O == O)",
    "(O < O)",
    "((N, B) <= (N, B))",
    "(B && B)",
    "(B || B)",
    "(B ^ B)",
    "(!B)",
    "self.c",
    "O.is_some()",
    "O.is_some_and(|y| y > N)",
    "O.is_none_or(|y| y == N)",
    "matches!(O, Some(1 | 2) | None)",
    "self.s.contains(&N)",
    "self.m.contains_key(&N)",
    "self.v.contains(&N)",
    "self.q.is_empty()",
    "(N..N).contains(&N)",
    "N.overflowing_sub(N).1",
];
const OPTIONS: &[&str] = &[
    "self.o",
    "Some(N)",
    "N.checked_add(N)",
    "N.checked_sub(N)",
    "N.checked_mul(%)",
    "N.checked_div(N)",
    "N.checked_rem(%)",
    "B.then(|| N)",
    "B.then_some(N)",
    "O.map(|y| y - N)",
    "O.and_then(|y| y.checked_add(N))",
    "O.filter(|y| *y != N)",
    "O.or(O)",
    "O.xor(O)",
    "O.max(O)",
    "self.v.last().copied()",
    "self.v.get(K).copied()",
    "self.q.front().copied()",
    "self.q.back().cloned()",
    "self.q.get(K).copied()",
    "self.m.get(&N).copied()",
    "self.v.iter().copied().max()",
    "self.v.iter().position(|y| *y == N).map(|i| i as I)",
];
const STATEMENTS: &[&str] = &[
    "self.a = N;",
    "self.a += N;",
    "self.b -= N;",
    "self.b = N;",
    "self.c = B;",
    "self.o = O;",
    "r = O;",
    "r = self.o.take();",
    "r = self.o.replace(x);",
    "std::mem::swap(&mut self.a, &mut self.b);",
    "r = Some(std::mem::replace(&mut self.a, x));",
    "if B { S }",
    "if B { S } else { S }",
    "if B { S S }",
    "if B { return O; }",
    "if let Some(y) = &mut self.o { *y += x; }",
    "{ let Some(y) = O else { return r }; self.b = y; }",
    "self.a = O?;",
    "{ let p = if B { &mut self.a } else { &mut self.b }; *p += x; }",
    "assert!(B || B);",
    "for _ in 0..K { S }",
    "for y in (1..=3).rev() { if B { break; } self.a += y; }",
    "{ let mut k = K; while k > 0 { k -= 1; if B { continue; } S } }",
    "self.t[K] = N;",
    "self.t.swap(0, (x as usize) % 4);",
    "for y in &mut self.t { *y += x; }",
    "self.v.push(N);",
    "r = self.v.pop();",
    "self.v.insert(K, N);",
    "r = Some(self.v.remove(K));",
    "r = Some(self.v.swap_remove(K));",
    "self.v.truncate(K);",
    "if let Some(y) = self.v.first_mut() { *y = x; }",
    "self.q.push_back(N);",
    "self.q.push_front(N);",
    "r = self.q.pop_front();",
    "r = self.q.pop_back();",
    "r = self.q.remove(K);",
    "r = self.m.insert(N, N);",
    "r = self.m.remove(&x);",
    "*self.m.entry(x).or_insert(1) += N;",
    "self.m.entry(x).and_modify(|y| *y -= 1).or_default();",
    "if let Some(y) = self.m.get_mut(&x) { *y = 2; }",
    "self.m.clear();",
    "self.c = self.s.insert(N);",
    "self.s.remove(&x);",
    "self.q.clear();",
];

struct Generator {
    rng: Rng,
    int: &'static str,
    /// The one collection that the methods use, so that they get in each other's way.
    collection: &'static str,
}

/// A type `T` that claims each of [`CONDITIONS`] for each pair of [`METHODS`].
pub(crate) fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (int, collection) =
        (INTEGERS[rng.usize(..INTEGERS.len())], COLLECTIONS[rng.usize(..COLLECTIONS.len())]);
    let mut generator = Generator { int, collection, rng };
    let claims = |index: usize| {
        let claims = METHODS[index..].iter().flat_map(|other| {
            CONDITIONS.map(|text| format!("/// Commutes with `{other}` when `{text}`.\n"))
        });
        claims.collect::<String>()
    };
    let [f, g, h] = ["S S S", "S S", "O"].map(|body| generator.expand(body, 3));
    let source = format!(
        "#[derive(Default)]
        pub struct T {{
            a: $, b: $, c: bool, o: Option<$>, t: [$; 3], v: Vec<$>, q: std::collections::VecDeque<$>,
            m: std::collections::BTreeMap<$, $>, s: std::collections::HashSet<$>,
        }}
        impl T {{
            {} pub fn f(&mut self, x: $) -> Option<$> {{ let mut r = None;\n{f}\nr }}
            {} pub fn g(&mut self, x: $) -> Option<$> {{ let mut r = None;\n{g}\nr }}
            pub fn h(&self, x: $) -> Option<$> {{\n{h}\n}}
            pub fn fields(&self) -> ($, $, bool, Option<$>, [$; 3], Vec<$>) {{ (self.a, self.b, self.c, self.o, self.t, self.v.clone()) }}
            pub fn cells(&self, x: $) -> (Option<&$>, Option<&$>, bool) {{ (self.q.get(x as usize), self.m.get(&x), self.s.contains(&x)) }}
            pub fn sizes(&self) -> (usize, usize, usize) {{ (self.q.len(), self.m.len(), self.s.len()) }}
        }}",
        claims(0),
        claims(1),
    );
    source.replace('$', generator.int)
}

impl Generator {
    fn expand(&mut self, template: &str, depth: usize) -> String {
        let is_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let pieces = template.char_indices().map(|(index, c)| {
            let stands_alone = !is_word(template[..index].chars().last())
                && !is_word(template[index + 1..].chars().next());
            let is_leaf = depth == 0 || depth < 3 && self.rng.u8(..5) < 2;
            let choices: &[&str] = match c {
                _ if !stands_alone => return c.to_string(),
                '%' if !template[index..].starts_with("% 4") => {
                    return self.rng.u8(1..6).to_string();
                }
                'I' => return self.int.into(),
                'J' => &INTEGERS,
                'K' => &["(x as usize & 3)", "(self.a as usize & 1)", "0usize", "1usize"],
                'N' if is_leaf => {
                    &["x", "x", "x", "self.a", "self.b", "(% as I)", "I::MAX", "I::MIN"]
                }
                'B' if is_leaf => &["self.c", "(x > 1)", "(x == self.a)"],
                'O' if is_leaf => &["self.o", "Some(x)"],
                'S' if depth == 0 => &["self.b += x;"],
                'N' => INTS,
                'B' => BOOLS,
                'O' => OPTIONS,
                'S' => STATEMENTS,
                _ => return c.to_string(),
            };
            let weight =
                |choice: &str| match COLLECTIONS[1..].iter().any(|name| choice.contains(name)) {
                    true => 5 * usize::from(choice.contains(self.collection)),
                    false => 1,
                };
            let choices: Vec<&str> =
                choices.iter().flat_map(|&choice| vec![choice; weight(choice)]).collect();
            let choice = choices[self.rng.usize(..choices.len())];
            self.expand(choice, depth.saturating_sub(1))
        });
        pieces.collect()
    }
}
