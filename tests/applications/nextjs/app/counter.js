"use client";
import { useEffect, useState } from "react";

// Its text gives each release a chunk of its own, and shows that the page has come alive.
export default function Counter() {
  const [text, setText] = useState("");
  useEffect(() => setText(`script ${process.env.RELEASE}`), []);
  return <p>{text}</p>;
}
