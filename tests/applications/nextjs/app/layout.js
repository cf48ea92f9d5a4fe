import Link from "next/link";
import Counter from "./counter";

export default function Layout({ children }) {
  return (
    <html lang="en">
      <body>
        <p id="release">{`release ${process.env.RELEASE}`}</p>
        <Link href="/news">News</Link>
        <Counter />
        {children}
      </body>
    </html>
  );
}
